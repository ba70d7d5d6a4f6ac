"""The one exception that users see."""


class PickglassError(Exception):
    """Something that the user can put right. As text it is one line: the cause, then the cure."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(cause, cure)
        self.cause, self.cure = cause, cure

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}" if self.cure else self.cause

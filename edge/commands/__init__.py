"""The board's subcommands, one file each."""

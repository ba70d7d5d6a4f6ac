"""What teaching learns from: folders of frames, their masks, and synthetic defects."""

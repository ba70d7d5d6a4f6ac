"""The pins and the encoder."""

"""The workstation's subcommands, one file each, found through the `pickglass.commands` entry points."""

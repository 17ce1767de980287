"""CmdStan and the programs compiled with it, kept once per user."""

"""Every option of every command, documented where it is declared."""

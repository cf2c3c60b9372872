"""The campus server: who may see what, what is published, and who looked."""

"""Cases about what a user may do, one module for each recorded file."""

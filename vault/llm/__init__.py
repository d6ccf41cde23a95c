"""Optional language models. None is called until the user names one."""

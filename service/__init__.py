"""What joins the parts: operations that span them, the daemon and the servers."""

"""`cv mcp`: the vault as tools for an agent. Only `server` imports the SDK."""

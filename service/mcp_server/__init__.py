"""`cv mcp`: the vault as tools for an agent. Only `server` imports the SDK."""

# Codex starts a server with hardly any of the user's variables, so these travel as arguments.
FOLDER_FLAGS = {"CV_HOME": "--home", "XDG_DATA_HOME": "--data-home", "XDG_CONFIG_HOME": "--config-home"}

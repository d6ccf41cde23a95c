"""Taking things out of the vault's files for good. `service.forgetting` clears the copies kept elsewhere."""

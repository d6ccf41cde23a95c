"""The native host of the browser extension. It parses, stores and briefs; the extension only fetches and fills."""

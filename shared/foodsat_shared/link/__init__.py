"""The link between a host and a board. docs/reference/link-messages.md gives its bytes."""

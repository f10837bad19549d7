"""The link between a desk and a board. docs/link-messages.md gives its bytes."""

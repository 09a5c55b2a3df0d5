"""What an audit found, as frozen dataclasses. They hold no model, and they are the JSON format."""

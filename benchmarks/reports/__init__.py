"""Tables, charts and the generated pages."""

"""What the plugin draws in the viewer."""

"""What a rule means, and which values it leaves allowed. Imports no host library."""

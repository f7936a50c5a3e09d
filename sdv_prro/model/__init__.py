"""A fitted table: its columns as steps, and rows written under rules and conditions. Knows no host."""

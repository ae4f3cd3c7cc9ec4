"""What leaves the product: tables, the report, the share link and the script."""

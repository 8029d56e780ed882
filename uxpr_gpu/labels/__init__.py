"""What users know of their bags: tables of objects, and label volumes."""

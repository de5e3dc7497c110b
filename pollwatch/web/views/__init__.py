"""What each view shows. A view reads the store and returns its template's values."""

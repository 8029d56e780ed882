"""Turn labelled bags into what training learns from."""

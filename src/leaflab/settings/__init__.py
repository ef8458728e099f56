"""params.yaml as typed, validated, frozen objects, a file for each stage."""

"""From photos on disk to training batches."""

"""What is known of a model beside its points: its record, held-out figures, intervals and drift."""

"""What a shape is: schemes, landmarks, curves and alignment."""

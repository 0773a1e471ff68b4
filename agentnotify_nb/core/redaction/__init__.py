"""Finding secrets, and making the masked copies that leave the gate."""

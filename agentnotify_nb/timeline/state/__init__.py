"""How a cell's runs stand: the header, a sweep's counts, alarms and notes."""

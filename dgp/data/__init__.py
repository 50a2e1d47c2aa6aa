"""From files and frames to typed columns, codes and yes/no questions."""

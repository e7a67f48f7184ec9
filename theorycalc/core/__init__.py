"""What every layer shares: exceptions, result records, argument checks, text, files and figures."""

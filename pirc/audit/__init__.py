"""Finding unsafe inplace rewrites without running anything, in a pair of programs or in a log."""

"""Result tables as CSV files and as one Excel workbook."""

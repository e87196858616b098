"""Tables, held as Arrow record batches. Only this package and the table formats load pyarrow and pandas."""

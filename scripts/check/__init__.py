"""The import check, and the slow checks that `make test` leaves out or only samples."""

"""What is learnt from the training columns and replayed on new rows: scores and filled gaps."""

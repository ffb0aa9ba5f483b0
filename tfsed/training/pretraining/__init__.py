"""Pretraining of the two frozen stages on a corpus, with YAMNet as the teacher."""

"""The experiments of Gohr, Hinneburg, Schult and Spiliopoulou, one for each figure."""

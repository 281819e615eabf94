redlin_test(library redlin_judge)

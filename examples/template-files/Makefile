fin: fin.f90
	gfortran -O2 -o $@ $<

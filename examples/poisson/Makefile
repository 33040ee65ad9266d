libpoisson.so: poisson.cc ../../include/retrodict/model.h
	$(CXX) -std=c++20 -O3 -shared -fPIC -I../../include -o $@ $<

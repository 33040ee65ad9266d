libdarcy.so: darcy.c
	$(CC) -O3 -shared -fPIC -DN=32 -o $@ $< -lm

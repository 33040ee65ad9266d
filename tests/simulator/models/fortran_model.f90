! g = (a1, a1 a2, a2^2), with its Jacobian.
integer(c_int) function retrodict_model(input_count, output_count, batch) bind(c)
  use iso_c_binding
  integer(c_int) :: input_count, output_count, batch
  input_count = 2
  output_count = 3
  batch = 8
  retrodict_model = 1
end function

integer(c_int) function retrodict_evaluate(count, a, g) bind(c)
  use iso_c_binding
  integer(c_int), value :: count
  real(c_double) :: a(2, count), g(3, count)
  g(1, :) = a(1, :)
  g(2, :) = a(1, :) * a(2, :)
  g(3, :) = a(2, :)**2
  retrodict_evaluate = 0
end function

integer(c_int) function retrodict_jacobian(count, a, g, jacobians) bind(c)
  use iso_c_binding
  integer(c_int), value :: count
  real(c_double) :: a(2, count), g(3, count), jacobians(2, 3, count)
  integer :: p
  do p = 1, count
    g(:, p) = [a(1, p), a(1, p) * a(2, p), a(2, p)**2]
    jacobians(:, :, p) = reshape([1d0, 0d0, a(2, p), a(1, p), 0d0, 2 * a(2, p)], [2, 3])
  end do
  retrodict_jacobian = 0
end function

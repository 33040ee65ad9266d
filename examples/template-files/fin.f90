! The temperature along a cooling fin, in the manner of an old program: it reads fixed columns
! from fin.inp and writes a report to fin.out.
program fin
  implicit none
  double precision :: conductivity, transfer, base, air, m, x
  double precision, parameter :: length = 0.2d0, thickness = 0.004d0
  integer :: i

  open (10, file='fin.inp', status='old')
  read (10, '(/, 2E14.7, /, /, 2F10.3)') conductivity, transfer, base, air
  if (conductivity <= 0 .or. transfer <= 0) error stop 'coefficients must be positive'
  m = sqrt(2 * transfer / (conductivity * thickness))

  open (11, file='fin.out')
  write (11, '(A, /, A, D14.6, /)') ' FIN 1.0', ' FIN PARAMETER', m
  write (11, '(A, /, A)') ' STEADY STATE', '  NODE      POSITION   TEMPERATURE'
  do i = 1, 8
    x = length * i / 8
    write (11, '(I6, 2D14.6)') i, x, air + (base - air) * cosh(m * (length - x)) / cosh(m * length)
  end do
  write (11, '(/, A)') ' NORMAL END'
end program

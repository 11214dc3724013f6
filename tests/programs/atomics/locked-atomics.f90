! Atomics that need a lock, or that call code with atomics of its own, under OpenMP's threads too.
! SKIP: opencl nvidia: a GPU refuses numbers of 128 bits
! EXPECT: 20000 20000
! EXPECT: 40000 F 20000 20000 20000 20000 20000
! FLANG: -fopenmp
module counting
  implicit none
  complex(8) :: inner = 0
contains
  complex(8) function counted()
    !$acc routine seq
    !$acc atomic update
    inner = inner + 1
    counted = 1
  end function
  subroutine add(z, l, w)
    !$acc routine seq
    complex :: z
    logical :: l
    integer(16) :: w
    !$acc atomic update
    z = z + (1, 2)
    !$acc atomic update
    l = l .neqv. .true.
    !$acc atomic update
    w = w + 1
  end subroutine
end module
program p
  use counting
  complex(8) :: z, old
  complex :: y
  logical :: l
  integer(16) :: w
  integer :: i, j, k, seen(20000)
  integer(8) :: wide
  real :: x
  z = 0
  seen = 0
  !$acc parallel loop copy(z, inner)
  do i = 1, 20000
    !$acc atomic update
    z = z + counted()
  end do
  print '(i0,1x,i0)', int(z), int(inner)
  y = 0
  l = .false.
  w = 0
  k = 0
  x = 0
  z = 0
  !$omp parallel do private(i)
  do j = 1, 4
    !$acc serial loop copy(y, l, w, k, x, z) private(old, wide)
    do i = 1, 5000
      call add(y, l, w)
      !$acc atomic capture
      k = k + 1
      wide = k
      !$acc end atomic
      !$acc atomic update
      x = x + 1
      !$acc atomic capture
      old = z
      z = z + 1
      !$acc end atomic
      seen(wide) = 1
    end do
  end do
  print '(i0,1x,l1,*(1x,i0))', int(aimag(y)), l, w, k, int(x), int(z), sum(seen)
end program

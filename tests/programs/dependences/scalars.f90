! Scalars that loops write.
module statements
  implicit none
  integer :: seen
  !$acc declare create(seen)
contains
  integer function look()
    !$acc routine seq
    look = seen
  end function

  subroutine temporaries(a, b, n, last, kept)
    integer :: n, a(n), b(n, n), last, kept, i, j, t, u, w
    !$acc kernels
    do i = 1, n ! divided
      if (a(i) > 9) then
        t = a(i) * 2
        a(i) = t + 1
      end if
      if (mod(i, 2) == 0) then
        u = 1
      else
        u = 2
      end if
      last = a(i) + u
      a(i) = last
    end do
    do i = 1, 0 ! divided
      last = -1
    end do
    do j = 1, n ! divided
      do i = 1, n - 1 ! sequential: keeps its last value
        kept = i * j + last
        b(i, j) = kept
      end do
    end do
    do j = 1, n ! divided
      do i = n, 1
        kept = -1
      end do
    end do
    do j = 1, n ! sequential: only some iterations
      do i = j, n - 3 ! divided
        last = i + j
      end do
    end do
    a(1) = last
    do i = 1, n ! sequential: only some iterations
      if (mod(a(i), 7) == 0) last = i
    end do
    w = 0
    do i = 1, n ! sequential: `w`
      if (mod(i, 3) == 0) w = i
      a(i) = a(i) + w
    end do
    !$acc loop independent
    do i = 1, n ! divided
      t = a(i) + 1
      a(i) = t * 2
    end do
    do i = 1, n ! sequential: `seen`
      a(i) = a(i) + look()
      seen = i
    end do
    !$acc end kernels
  end subroutine

  subroutine read_later(a, n)
    integer :: n, a(n), i, round, t
    t = 0
    do round = 1, 2
      a(round) = t
      !$acc kernels
      do i = 1, n ! divided
        t = a(i) + round
      end do
      !$acc end kernels
    end do
  end subroutine

  subroutine reductions(a, n)
    integer :: n, a(n), i, j, total, most, least, bits, running, mixed, where, row, flip
    real(8) :: product, top
    complex :: z
    logical :: found, every
    total = 5; most = -1; least = 1000000; bits = 0; running = 0; mixed = 1; flip = 1
    product = 3; top = 0; z = 0; found = .false.; every = .true.; where = 0
    !$acc kernels
    do i = 1, n ! divided
      total = total + a(i) - i
      if (a(i) > 50) total = 1 + total
      most = max(most, a(i), i)
      if (a(i) < least) least = a(i)
      bits = ieor(bits, a(i))
      product = product * merge(2d0, 1d0, i < 9)
      top = max(real(a(i), 8), top)
      z = z + cmplx(i, 1)
      if (a(i) == a(7)) found = .true.
      every = every .and. a(i) > 0
    end do
    do j = 1, n ! divided
      do i = 1, j ! proved
        total = total + i
      end do
    end do
    do j = 1, n ! divided
      row = 0
      do i = 1, j ! proved
        row = row + i
      end do
      a(j) = row + total
    end do
    do i = 1, n ! sequential: `running`
      running = running + a(i)
      a(i) = running
    end do
    do i = 1, n ! sequential: `mixed`
      mixed = mod(mixed * 3 + i, 1000)
    end do
    do i = 1, n ! sequential: `flip`
      flip = i - flip
    end do
    do i = 1, n ! sequential: `bits`
      bits = bits + i
      bits = ieor(bits, i)
    end do
    do i = 1, n ! sequential: `most`
      if (a(i) > most) then
        most = a(i)
        where = i
      end if
    end do
    do i = 1, n ! sequential: `least`
      if (a(i) > least) least = i
    end do
    !$acc end kernels
    print '(8(i0,1x),4(f0.1,1x),2l2)', total, most, least, bits, running, mixed, where, flip, &
      product, top, z, found, every
  end subroutine
end module

program scalars
  use statements
  integer, parameter :: n = 40
  integer :: a(n), b(n, n), last, kept, i
  a = [(i, i = 1, n)]
  b = 0
  seen = 0
  !$acc update device(seen)
  call temporaries(a, b, n, last, kept)
  print '(4(i0,1x))', sum(a), sum(b), last, kept
  call read_later(a, n)
  print '(i0)', a(2)
  call reductions(a, n)
  print '(i0)', sum(a)
end program

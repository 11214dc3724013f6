! A private copy is one variable to the optimizer, however it is reached.
module copies
  implicit none
  integer, target :: global(4)
contains
  subroutine reduce(dummy, aimed, shaped, n)
    integer :: dummy(4), n, i, j
    integer, target :: aimed(4), shaped(:), local(4), scalar, automatic(n)
    integer, allocatable, target :: grown(:)
    integer, pointer :: p(:)
    allocate (grown(4), p(4))
    dummy = 0; aimed = 0; shaped = 0; local = 0; scalar = 0; automatic = 0; grown = 0; p = 0; global = 0
    !$acc parallel loop gang reduction(+:dummy, aimed, shaped, local, scalar, automatic, grown, global)
    do j = 1, 20
      dummy(2) = dummy(2) + 1; aimed(2) = aimed(2) + 1; shaped(2) = shaped(2) + 1; local(2) = local(2) + 1
      scalar = scalar + 1; automatic(2) = automatic(2) + 1; grown(2) = grown(2) + 1
      global(2) = global(2) + 1
      !$acc loop vector reduction(+:dummy, aimed, shaped, local, scalar, automatic, grown, global)
      do i = 1, n
        dummy(2) = dummy(2) + 1; aimed(2) = aimed(2) + 1; shaped(2) = shaped(2) + 1; local(2) = local(2) + 1
        scalar = scalar + 1; automatic(2) = automatic(2) + 1; grown(2) = grown(2) + 1
        global(2) = global(2) + 1
      end do
    end do
    !$acc parallel loop gang reduction(+:p)
    do j = 1, 20
      p(2) = p(2) + 1
      !$acc loop vector reduction(+:p)
      do i = 1, n
        p(2) = p(2) + 1
      end do
    end do
    print '(9i5)', dummy(2), aimed(2), shaped(2), local(2), scalar, automatic(2), grown(2), p(2), global(2)
    deallocate (p)
  end subroutine

  subroutine in_one_gang(dummy, aimed, n)
    integer :: dummy(4), n, i, seen(n)
    integer, target :: aimed(4)
    dummy = 3; aimed = 5
    !$acc serial loop reduction(+:dummy) firstprivate(aimed) copyout(seen)
    do i = 1, n
      dummy(mod(i, 4) + 1) = dummy(mod(i, 4) + 1) + aimed(mod(i, 4) + 1)
      seen(i) = aimed(2)
    end do
    print '(5i5)', dummy, sum(seen)
  end subroutine

  subroutine through_pointers(n)
    integer :: n, i, k, out(n)
    integer, target :: work(4), start(4), one
    integer, pointer :: p(:), q(:), r
    start = 7
    nullify (p, q, r)
    !$acc parallel loop gang private(work, one, p, q, r) firstprivate(start) copyout(out)
    do i = 1, n
      k = mod(i, 4) + 1
      p => work; q => start; r => one
      work = [i, 2, 3, 4]
      one = 1
      p(k) = p(k) + q(k)
      r = r + work(k)
      work = p(4:1:-1)
      out(i) = one + work(1) + 3 * work(4)
    end do
    print '(i8)', sum(out)
  end subroutine
end module

program copies_of_targets
  use copies
  implicit none
  integer :: a(4), b(4), c(4), n
  n = 40 + command_argument_count()
  call reduce(a, b, c, n)
  call in_one_gang(a, b, n)
  call through_pointers(n)
end program

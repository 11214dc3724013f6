c Fixed form, with blanks missing and in odd places, and DO loops that end at labels.
! SKIP: stock: Flang alone cannot parse it
      program main
      implicit double precision (d)
      integer a(4,3), i, j, t
      character*80 s
      real*8 d1
      t = 1
      d1 = 2
      s = 'a\b "c" ; it''s                                         
     &continued'
      do 10 j = 1, 3
c$acc parallel loop
c$acc&  copy(a)
      do10i=1,4
   10 a(i,j) = i + j
c$acc parallel loop collapse(2)
      d o 20, j = 1, 3
      do 20 i = 1, 4
        if (i .eq. j) go to 20
        a(i,j) = a(i,j) * 2
   20 continue
c$acc end parallel loop
c$acc data copy(a)
      b l o c k
      integert
      real*8d1
      t = 4
      d1 = 1d1
      callshow(t)
      if(t.gt.1)callshow(int(d1))
c$acc kernels
      doconcurrent(i=1:4,i.ne.t)
        a(i,1)=t
      enddo
c$acc end kernels
      endblock
c$acc end data
      write (*, 30) a, t, int(d1), s
   30 format (14i4, 4h ;'t, a)
      end

      subroutine show(k)
      print *, k
      end

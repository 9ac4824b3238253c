// Package fair shares a capacity, such as slots or bytes, between owners and between two classes of work.
// [Scheduler] decides, with no lock and no clock, and [Pool] lets goroutines wait for what it decides.
//
// Nothing is taken back once granted, and a grant may be held for long. So a good order is not enough, and
// those who hold much must also leave room for whoever comes next:
//
//   - Of the owners that wait, the one that holds least goes first, and equals take turns.
//   - An owner gets more only while all that hold anything could still get as much as it holds. So one flood
//     takes half of the capacity. An owner that is the only one enrolled may take all of it.
//   - [Person] goes before [Background], which leaves a quarter of the room free.
//   - Background work is not starved: when none is under way, it goes after four people at the latest.
//   - A large request is not overtaken by small ones while it waits for room.
//
// Each operation takes logarithmic time in the number of requests that wait.
package fair

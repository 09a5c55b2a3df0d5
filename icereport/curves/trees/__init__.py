"""
The tree sweep reads every ICE curve of a tree model off its trees, without predicting each point.

Take this tree, the row a = 1, b = 1, and the grid 0, 1, 3, 4 for the feature `a`:

              a > 2?
          no /      \\ yes
           10       b > 0?
                no /      \\ yes
                 20        30

1. The row follows its own path, to the leaf 10. Its curve starts out flat: 10, 10, 10, 10.
2. That path passes a split on `a`, where the grid values 3 and 4 would go the other way. They
   leave together on a *detour*. A set of grid values is a *grid mask*, with one bit for each
   value and the first value in the lowest bit, so theirs is 0b1100.
3. At a split on any other feature, a detour goes where the row would. Here b = 1, so it reaches
   the leaf 30. At another split on `a`, its mask would be divided between the two children.
4. The curve rises by 30 - 10 at the grid values in the mask, and becomes 10, 10, 30, 30.

One walk down the row's own path starts the detours of all features, and the trees' curves add up.
Here is the same example in code:

>>> import numpy as np
>>> from icereport.curves.trees.grid_masks import EncodedGrid, plan_passes
>>> from icereport.curves.trees.sweep import sum_leaves
>>> from icereport.models.trees import Nodes, batches_of
>>> tree = Nodes(
...     sizes=np.array([5]),
...     left=np.array([1, 0, 3, 0, 0]),
...     right=np.array([2, 0, 4, 0, 0]),
...     column=np.array([0, 0, 1, 0, 0]),
...     threshold=np.array([2, 0, 0, 0, 0]),
...     missing_right=np.zeros(5),
...     values=np.array([[0, 10, 0, 20, 30]]),
...     codes_right={},
... )
>>> [batch] = batches_of([tree], [5], read=lambda trees: trees[0])
>>> grid = EncodedGrid(columns=np.array([0]), values=np.array([[0, 1, 3, 4]]))
>>> [sweep_pass] = plan_passes([grid])
>>> bin(sweep_pass.grid_splits(batch, width=2).right_mask[0])
'0b1100'
>>> row = np.array([[1.0], [1.0]])
>>> [curve] = sum_leaves([batch], 1, row, sweep_pass)
>>> curve.ravel().tolist()
[10.0, 10.0, 30.0, 30.0]

The modules, in the order in which `sweep` uses them:

    encoding      turns rows and grid values into the numbers that the trees compare
    grid_masks    finds the grid values that each split sends right
    row_walk      follows paths and detours, for each row apart
    bitset_walk   does the same for sets of rows, which is quicker in small trees
    curve_sums    adds the leaves that were reached into curves
    check         compares some points with the model's own predictions

The trees arrive in the form of `icereport.models.trees`, whichever library made them.
"""

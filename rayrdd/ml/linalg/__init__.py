"""Vectors and matrices, which can be the values of a column."""

from rayrdd.ml.linalg.matrices import DenseMatrix, Matrices, Matrix, MatrixUDT, SparseMatrix
from rayrdd.ml.linalg.vectors import DenseVector, SparseVector, Vector, Vectors, VectorUDT

__all__ = [
    "DenseMatrix",
    "DenseVector",
    "Matrices",
    "Matrix",
    "MatrixUDT",
    "SparseMatrix",
    "SparseVector",
    "Vector",
    "VectorUDT",
    "Vectors",
]
